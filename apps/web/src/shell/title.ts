import { createContext, use, useEffect } from "react";

export const WaitingCount = createContext(0);

/** The count leads, so that it shows in a narrow tab. */
export function useTitle(title: string) {
  const waiting = use(WaitingCount);
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${title} · Crewdock`;
  }, [title, waiting]);
}
