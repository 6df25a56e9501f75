import { Copyable } from "../design/Copyable";
import { Notice } from "../design/States";

export type Made = { of: string; token: string; path?: string };

export function Secret({ of, token, path }: Made) {
  return (
    <Notice tone="good" role="alert">
      <p>Copy the token for {of} now. It is not shown again.</p>
      <Copyable label="the token" text={token} />
      {path && (
        <>
          <p>This link signs them in once, within a quarter of an hour.</p>
          <Copyable label="the link" text={location.origin + path} />
        </>
      )}
    </Notice>
  );
}
