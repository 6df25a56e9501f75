/** A message of the server's, in which backticks mark code and nothing else is markup. */
export function Sentence({ text = "" }: { text?: string }) {
  return text
    .split(/`([^`]+)`/)
    .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}
