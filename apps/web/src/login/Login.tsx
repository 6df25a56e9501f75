import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useRef } from "react";
import { Navigate, useLocation, useNavigate, useSearchParams } from "react-router";
import { Button } from "../design/Button";
import { TextField } from "../design/Field";
import { submitting } from "../design/form";
import { Failure, Loaded, Loading } from "../design/States";
import { Brand } from "../shell/Brand";
import { useTitle } from "../shell/title";
import { logIn, Me, meQuery, signOnQuery } from "./api";

function SignOn() {
  const url = useQuery(signOnQuery).data?.url;
  const { pathname, search } = useLocation();
  if (!url) return null;
  return (
    <>
      <a
        className="button primary"
        href={`${url}?${new URLSearchParams({ next: pathname + search })}`}
      >
        Use single sign-on
      </a>
      <p className="muted small">Or sign in with a token.</p>
    </>
  );
}

function LoginForm({ earlier = null }: { earlier?: Error | null }) {
  const attempt = useMutation({ mutationFn: logIn });
  useTitle("Sign in");
  return (
    <main className="login">
      <Brand />
      <form
        className="card stack"
        onSubmit={submitting((fields) => attempt.mutate(fields.text("token")))}
      >
        <h1>Sign in</h1>
        <SignOn />
        <TextField
          label="Token"
          name="token"
          type="password"
          autoComplete="current-password"
          required
          autoFocus
          hint={
            <>
              Paste an API token, or open a login link. On its first start, Crewdock prints a link
              and saves the owner's token as <code>owner-token</code> in its data directory.
            </>
          }
        />
        <Failure error={attempt.isIdle ? earlier : attempt.error} />
        <Button type="submit" look="primary" busy={attempt.isPending}>
          Sign in
        </Button>
      </form>
    </main>
  );
}

/** The address stays as it is while signed out, so signing in lands where the person was going. */
export function SignedIn({ children }: { children: ReactNode }) {
  return (
    <Loaded query={useQuery(meQuery)}>
      {(me) => (me ? <Me value={me}>{children}</Me> : <LoginForm />)}
    </Loaded>
  );
}

export function LoginLink() {
  const { hash, search } = useLocation();
  const navigate = useNavigate();
  const next = useSearchParams()[0].get("next") ?? "";
  const me = useQuery(meQuery);
  const { mutate, isPending, error } = useMutation({ mutationFn: logIn });
  const used = useRef("");
  const ready = !me.isPending;
  useEffect(() => {
    if (!ready || !hash || used.current === hash) return;
    used.current = hash;
    mutate(hash.slice(1));
    void navigate({ search }, { replace: true });
  }, [ready, hash, search, mutate, navigate]);

  if (hash || isPending || !ready) return <Loading />;
  if (me.data) return <Navigate replace to={/^\/\w/.test(next) ? next : "/"} />;
  return <LoginForm earlier={error} />;
}
