// The view, and its copy in the address, which lets Back, a reload and a shared link restore it.
// "#kernel-3f2a?stage=isa&search=gemm&sort=-vgpr": the place to scroll to, then all that is not the default.

const DEFAULT_SETTINGS = { search: "", status: "", target: "", sort: "", grouped: "yes", plot: "", stage: "" };
const KERNEL_ANCHOR = "kernel-";

// `kernel` is the id of the open kernel, and `section` the id of what a link led to, if that was no kernel.
const view = { ...DEFAULT_SETTINGS, kernel: "", section: "" };

function readAddress() {
  const [anchor, query] = location.hash.slice(1).split("?");
  const settings = new URLSearchParams(query);
  for (const [name, usual] of Object.entries(DEFAULT_SETTINGS)) view[name] = settings.get(name) ?? usual;
  const isKernel = anchor.startsWith(KERNEL_ANCHOR);
  view.section = isKernel ? "" : anchor;
  view.kernel = isKernel ? anchor.slice(KERNEL_ANCHOR.length) : (settings.get("kernel") ?? "");
  if (!location.hash && data.compared) view.kernel = data.rows[0]?.id ?? "";
}

function addressOf(state) {
  const changed = Object.keys(DEFAULT_SETTINGS).filter((name) => state[name] !== DEFAULT_SETTINGS[name]);
  const settings = new URLSearchParams(changed.map((name) => [name, state[name]]));
  if (state.section && state.kernel) settings.set("kernel", state.kernel);
  const anchor = state.section || (state.kernel ? KERNEL_ANCHOR + state.kernel : "kernels");
  return `#${anchor}${settings.size ? "?" : ""}${settings}`;
}

// A minor change, such as one more letter in the search, is no step for the Back button.
function changeView(changes, { minor = false } = {}) {
  Object.assign(view, changes);
  const address = addressOf(view);
  if (address !== location.hash) history[minor ? "replaceState" : "pushState"](null, "", address);
}
