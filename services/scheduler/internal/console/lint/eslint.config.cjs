// CommonJS, because only require finds the packages in NODE_PATH.
const js = require("@eslint/js");
const globals = require("globals");

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Build nodes with dom.js, so that text stays text.",
}));

module.exports = [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-restricted-properties": ["error", ...markup] } },
  { files: ["assets/**"], languageOptions: { globals: globals.browser } },
  { files: ["lint/**"], languageOptions: { globals: globals.node } },
];
