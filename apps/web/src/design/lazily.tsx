import { type ComponentType, lazy, Suspense } from "react";
import { Failure, Loading } from "./States";

const MISSING = new Error("This part of the app could not be loaded.");
const Missing = () => <Failure error={MISSING} retry={() => location.reload()} />;

/** A component whose code is fetched when it is first shown. */
export function lazily<Props extends object>(load: () => Promise<ComponentType<Props>>) {
  const Loaded = lazy<ComponentType<Props>>(async () => ({
    default: await load().catch(() => Missing),
  }));
  return (props: Props) => (
    <Suspense fallback={<Loading />}>
      <Loaded {...props} />
    </Suspense>
  );
}
