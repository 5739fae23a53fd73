/** Whose work something is. */
import { useMe } from "../../api/me";
import { Time } from "../../ui/Time";
import { formatList } from "../model/changedPaths";
import type { Author } from "../state/definitionStore";

/** `ada and you`. With `elsewhere`, the user's own work was done outside this editor. */
export function useAuthorNames(authors: readonly Author[], elsewhere = false): string {
  const me = useMe().name;
  const you = elsewhere ? "you, in another tab or tool" : "you";
  return formatList(authors.map(({ name }) => (name === me ? you : name))) || "someone";
}

/** `ada and you (2027-01-04 02:30)`: the time is that of the last. */
export function Authors({ of, elsewhere }: { of: readonly Author[]; elsewhere?: boolean }) {
  const last = of.at(-1);
  return (
    <>
      <strong>{useAuthorNames(of, elsewhere)}</strong>
      {last && (
        <>
          {" "}
          (<Time at={last.at} exact />)
        </>
      )}
    </>
  );
}
