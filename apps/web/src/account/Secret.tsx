import { Copyable } from "../design/Copyable";
import { Notice } from "../design/States";

export function Secret({ of, token }: { of: string; token: string }) {
  return (
    <Notice tone="good" role="alert">
      <p>Copy the token for {of} now. It is not shown again.</p>
      <Copyable label="the token" text={token} />
    </Notice>
  );
}
