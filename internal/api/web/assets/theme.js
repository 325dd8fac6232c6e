// Applies the saved light or dark theme. It is not a module, so that it runs before the page is first painted.
try {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
} catch {
  // With storage turned off, the system's theme is used.
}
