import type { Comment } from "../api/types";
import { follow } from "../diff/hunks";
import type { Diff } from "../diff/types";

export type Placed = Pick<Comment, "path" | "line" | "side" | "commit">;
export type Now = { path: string; line: number | null; outdated: boolean };

/**
 * Where a comment's line is at `commit`. `since` is what has changed from the comment's own commit
 * to that one. Without it, nobody can tell.
 */
export function placeNow(comment: Placed & { path: string }, commit: string, since?: Diff): Now {
  const { path, line, side } = comment;
  const asWritten = { path, line, outdated: false };
  if (comment.commit === commit) return asWritten;
  if (!since) return { ...asWritten, line: null };
  const file = since.files.find((changed) => (changed.old_path ?? changed.path) === path);
  if (!file) return asWritten;
  if (line === null || side === "old") return { ...asWritten, path: file.path };
  if (file.status === "deleted") return { path, line: null, outdated: true };
  if (file.truncated) return { path: file.path, line: null, outdated: false };
  const followed = follow(line, file.patch);
  return { path: file.path, line: followed.line, outdated: followed.changed };
}

/** Those that were sent together, and so have one answer. */
export function reviewsOf(comments: Comment[]): Comment[][] {
  const reviews = new Map<string, Comment[]>();
  for (const comment of comments) {
    const key = `${comment.answer?.id ?? comment.id} ${comment.author}`;
    reviews.set(key, [...(reviews.get(key) ?? []), comment]);
  }
  return [...reviews.values()];
}
