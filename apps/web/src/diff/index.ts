import { lazily } from "../design/lazily";

/** For pages that show a diff only now and then, and do without its libraries until they do. */
export const LazyDiff = lazily(async () => (await import("./DiffView")).DiffView);
