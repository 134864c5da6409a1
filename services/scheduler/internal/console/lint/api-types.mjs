// Prints TypeScript declarations of the JSON API, so that tsc holds the console to what the server really takes and gives.
import { readFileSync } from "node:fs";

const { definitions, paths } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const nameOf = (reference) => reference.split(/[/.]/).at(-1);

function typeOf(schema) {
  if (schema.$ref) return nameOf(schema.$ref);
  if (schema.enum) return `(${schema.enum.map((value) => JSON.stringify(value)).join(" | ")})`;
  if (schema.type === "array") return `${typeOf(schema.items)}[]`;
  if (schema.type === "integer") return "number";
  if (schema.type !== "object") return schema.type ?? "unknown";
  if (schema.additionalProperties) return `Record<string, ${typeOf(schema.additionalProperties)}>`;
  const fields = Object.entries(schema.properties ?? {});
  return `{ ${fields.map(([name, field]) => `${name}${mayBeAbsent(field) ? "?" : ""}: ${typeOf(field)};`).join(" ")} }`;
}

// An answer has every field but its unset messages, of which times are some.
const mayBeAbsent = (field) => field.format === "date-time" || (field.$ref && !definitions[nameOf(field.$ref)]?.enum);

const parameterType = ({ name, schema, ...plain }) => (schema ? `Loose<${typeOf(schema)}>` : `{ "${name}"?: ${typeOf(plain)} }`);

const calls = Object.entries(paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, { operationId, parameters = [], responses }]) => {
    const request = ["{}", ...parameters.map(parameterType)].join(" & ");
    return `${operationId}: { route: "${method.toUpperCase()} ${path}"; request: ${request}; response: ${typeOf(responses[200].schema)} };`;
  }),
);

console.log(`declare namespace Api {
type Loose<T> = T extends (infer Item)[] ? Loose<Item>[] : T extends object ? { [Key in keyof T]?: Loose<T[Key]> } : T;
${Object.entries(definitions)
  .map(([name, schema]) => `type ${nameOf(name)} = ${typeOf(schema)};`)
  .join("\n")}
interface Calls {\n${calls.join("\n")}\n}
}`);
