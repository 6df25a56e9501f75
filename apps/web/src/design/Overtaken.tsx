import { Button } from "./Button";
import { Notice } from "./States";

/** For a draft of something that somebody else has saved meanwhile. */
export function Overtaken({ version, merge }: { version: number; merge: () => void }) {
  return (
    <Notice tone="warn">
      <div className="row">
        <span className="grow">
          Version {version} was saved while you were editing. Your draft does not have its changes.
        </span>
        <Button onClick={merge}>Merge them into my draft</Button>
      </div>
    </Notice>
  );
}
