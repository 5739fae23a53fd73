/** The bearer token, which the browser keeps for all of its tabs. */
import { storedValue } from "../browser/storage";

export const { get: token, set: setToken, use: useToken } = storedValue("token");

const WHY = "headrace.signed-out";
const RETURN_TO = "headrace.return-to";

/** Why this tab is asked to sign in, if it is not the first time. */
export const signOutReason = () => sessionStorage.getItem(WHY);

export function signOut(why = "") {
  sessionStorage.setItem(WHY, why);
  setToken(null);
}

/** Single sign-on ends at the root, so the tab remembers where it was. */
export const rememberLocation = () =>
  sessionStorage.setItem(RETURN_TO, location.pathname + location.search);

/** Takes what a link or single sign-on put after `#`, and leaves nothing of it in the address. */
export function takeTokenFromLink() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (!given.has("token") && !given.has("error")) return;
  const remembered = location.pathname === "/" && sessionStorage.getItem(RETURN_TO);
  history.replaceState(null, "", remembered || location.pathname + location.search);
  sessionStorage.removeItem(RETURN_TO);
  sessionStorage.setItem(WHY, given.get("error") ?? "");
  if (given.get("token")) setToken(given.get("token"));
}
