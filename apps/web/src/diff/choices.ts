import { useCallback, useMemo, useState, useSyncExternalStore } from "react";
import { onStore, parsed, store, stored } from "../api/stored";
import { startsFolded } from "./files";
import type { File } from "./types";

const LAYOUT = "crewdock.diff.layout";

const useStored = (key: string) => useSyncExternalStore(onStore, () => stored(key));

export function useSplit() {
  const choose = (split: boolean) => store(LAYOUT, split ? "split" : "");
  return [useStored(LAYOUT) === "split", choose] as const;
}

/** The version of each file that was ticked, so that a tick goes when its file changes again. */
type Viewed = Record<string, string | undefined>;

/** Which files are folded, and which are ticked as viewed under the name `reviewOf`. */
export function useFolding(reviewOf = "") {
  const key = `crewdock.viewed.${reviewOf}`;
  const ticks = useStored(key);
  const viewed = useMemo(() => parsed<Viewed>(ticks) ?? {}, [ticks]);
  const [chosen, choose] = useState(new Map<string, boolean>());
  const setOpen = useCallback(
    (path: string, open: boolean) => choose((old) => new Map(old).set(path, open)),
    [],
  );
  const setViewed = useCallback(
    ({ path, version }: File, isViewed: boolean) => {
      const tick = { [path]: isViewed ? version : undefined };
      store(key, JSON.stringify({ ...parsed<Viewed>(stored(key)), ...tick }));
      choose((old) => new Map([...old].filter(([other]) => other !== path)));
    },
    [key],
  );
  const isViewed = ({ path, version }: File) => Boolean(version) && viewed[path] === version;
  return {
    isViewed,
    setViewed: reviewOf ? setViewed : undefined,
    isOpen: (file: File, isMarked: boolean) =>
      chosen.get(file.path) ?? (!isViewed(file) && (isMarked || !startsFolded(file))),
    setOpen,
    setAll: (files: File[], open: boolean) =>
      choose(new Map(files.map(({ path }) => [path, open]))),
  };
}
