const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DATED = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function Time({ at }: { at: string }) {
  const date = new Date(at);
  const today = date.toDateString() === new Date().toDateString();
  return (
    <time className="muted small" dateTime={at} title={DATED.format(date)}>
      {(today ? CLOCK : DATED).format(date)}
    </time>
  );
}
