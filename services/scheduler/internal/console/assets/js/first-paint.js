// This is no module, so that it runs before the page is first painted in the wrong theme.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
