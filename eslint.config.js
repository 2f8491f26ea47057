import js from "@eslint/js";

// Only those in use: the browser's whole list has `name`, `top` and `open`, which would hide a missing declaration.
const GLOBALS = [
  "addEventListener",
  "Blob",
  "clearTimeout",
  "CSS",
  "document",
  "getComputedStyle",
  "history",
  "location",
  "matchMedia",
  "Node",
  "reportError",
  "ResizeObserver",
  "setTimeout",
  "URL",
  "URLSearchParams",
];

const notInImportMap = {
  regex: "^(?!podlake(/\\w+)+$)",
  message: 'A page can import a module only by a name such as "podlake/tabs/pod".',
};

export default [
  js.configs.recommended,
  {
    files: ["report/assets/scripts/**"],
    languageOptions: { globals: Object.fromEntries(GLOBALS.map((name) => [name, "readonly"])) },
    rules: { "no-restricted-imports": ["error", { patterns: [notInImportMap] }] },
  },
];
