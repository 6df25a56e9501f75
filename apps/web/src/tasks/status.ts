import type { Task } from "../api/types";

/** The API calls a task `working` also while its agent waits for an answer. */
export const shownStatus = ({ status, question }: Task) => (question ? "needs_you" : status);
