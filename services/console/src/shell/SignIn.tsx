/** Signs in with a password, single sign-on or a token. The address stays as it was. */

import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { body, server } from "../api/client";
import { useGet } from "../api/queries";
import { rememberLocation, setToken, signOut, signOutReason } from "../api/token";
import { toast } from "../browser/toast";
import { Button } from "../ui/Button";
import { Field } from "../ui/Field";
import { ErrorBox, Notice } from "../ui/Notice";
import logo from "./logo.svg";

async function tokenFor(form: FormData) {
  const text = (name: string) => String(form.get(name));
  if (!form.has("token")) {
    const credentials = { name: text("name"), password: text("password") };
    return (await body(server.POST("/api/v1/login", { body: credentials }))).token;
  }
  const token = text("token").trim();
  if (/[^ -~]/.test(token)) throw new Error("That holds a character that no token has.");
  await server.GET("/api/v1/me", { headers: { Authorization: `Bearer ${token}` } });
  return token;
}

export function SignIn() {
  const { data: methods, error } = useGet("/api/v1/login", {});
  const [wantsToken, setWantsToken] = useState(false);
  const signIn = useMutation({ mutationFn: tokenFor, onSuccess: setToken });
  const withToken = wantsToken || methods?.password === false;
  const why = signIn.isIdle && signOutReason();
  return (
    <main className="sign-in">
      <form
        key={String(withToken)}
        className="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          signIn.mutate(new FormData(event.currentTarget));
        }}
      >
        <img src={logo} alt="" width={32} height={32} />
        <h1>Sign in to Headrace</h1>
        {why && <Notice tone="warn">{why}</Notice>}
        {methods?.sso && (
          <a className="button" href={methods.sso.url} onClick={rememberLocation}>
            Continue with {methods.sso.name}
          </a>
        )}
        {withToken ? (
          <Field label="Token">
            <input name="token" type="password" autoComplete="off" required />
          </Field>
        ) : (
          <>
            <Field label="Name">
              <input name="name" autoComplete="username" autoCapitalize="none" required />
            </Field>
            <Field label="Password">
              <input name="password" type="password" autoComplete="current-password" required />
            </Field>
          </>
        )}
        <ErrorBox error={signIn.error ?? error} />
        <Button type="submit" kind="primary" busy={signIn.isPending}>
          Sign in
        </Button>
        {methods?.password && (
          <Button kind="quiet" onClick={() => setWantsToken(!wantsToken)}>
            {withToken ? "Use a password" : "Use a token"}
          </Button>
        )}
        <small className="muted">
          Running it yourself? <code>headrace console</code> prints a link that signs in.
        </small>
      </form>
    </main>
  );
}

/** Ends the session. The browser forgets the token even if the api could not be told. */
export async function endSession() {
  await server
    .POST("/api/v1/logout")
    .catch((error) => toast(`The session could not be ended: ${error.message}`, "failed"));
  signOut();
}
