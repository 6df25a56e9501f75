export function Brand() {
  return (
    <span className="brand">
      <img src="/favicon.svg" alt="" width={24} height={24} />
      Crewdock
    </span>
  );
}
