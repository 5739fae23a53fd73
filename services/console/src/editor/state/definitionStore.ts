/** Reads and writes one stored definition, as text, so that no number is rounded on the way. */

import { type Api, body, type Schemas } from "../../api/client";
import { pluralOf } from "../../api/hrefs";
import type { Shape } from "../model/shapes";
import { at, type Fields, fieldsOf, isTrue, listOf, textOf, type Value } from "../model/value";
import { readYaml } from "../model/yaml";

export type Author = { name: string; at: string };
export type DefinitionStore = ReturnType<typeof definitionStore>;

export interface StoredDefinition {
  name: string;
  value: Fields;
  revision: number | null;
  version: number | null;
  hasDraft: boolean;
  /** `basedOn` is the version that it was begun from. The last of its authors saved it. */
  draft?: { id: number; basedOn: number | null; authors: Author[] };
  updated: Author;
  started: boolean;
  /** The files that it was last applied from. */
  source: string;
}

const SETTINGS = "Workspace";

export const hasDrafts = (kind: string) => kind === "Workflow" || kind === "Script";
export const routeOf = (kind: string) =>
  (kind === SETTINGS ? "" : `/${pluralOf(kind)}/{name}`) as "/workflows/{name}";
export const textBody = (text: string) => ({ body: text as never, bodySerializer: () => text });

export const ifMatch = ({ revision }: StoredDefinition) => ({ "if-match": `"${revision}"` });

export const authorOf = ({ name, saved_at }: Schemas["Author"]): Author => ({ name, at: saved_at });

/** Who has made `next` of `old`. */
export function authorsSince(old: StoredDefinition, next: StoredDefinition): Author[] {
  const known = new Map(old.draft?.authors.map(({ name, at }) => [name, at]));
  const isNew = ({ name, at }: Author) => known.get(name) !== at;
  const authors = next.draft?.authors.filter(isNew) ?? [];
  return authors.length ? authors : [next.updated];
}

/** It was neither carried on nor submitted. */
export function isDraftLost({ draft, version }: StoredDefinition, next: StoredDefinition): boolean {
  const names = new Set(next.draft?.authors.map(({ name }) => name));
  return version === next.version && Boolean(draft?.authors.some(({ name }) => !names.has(name)));
}

const numberOf = (value?: Value) => Number(textOf(value)) || null;

function draftOf(draft?: Value): StoredDefinition["draft"] {
  const id = numberOf(at(draft, "id"));
  const authors = listOf(at(draft, "authors")).map((each) => ({
    name: textOf(at(each, "name")),
    at: textOf(at(each, "saved_at")),
  }));
  return id ? { id, basedOn: numberOf(at(draft, "based_on")), authors } : undefined;
}

export function definitionStore(api: Api, kind: string, shape: Shape) {
  const paramsFor = (name: string, force?: true) => ({
    path: { name },
    query: hasDrafts(kind) ? { draft: true, force } : {},
  });

  function storedOf(text: string): StoredDefinition {
    const all = new Map(fieldsOf(readYaml(text).value));
    if (all.get("implied_owner")) all.delete("owner");
    const keys = Object.keys(shape.properties ?? {});
    const rank = (key: string) => keys.indexOf(key);
    return {
      name: textOf(all.get("name")),
      value: new Map(
        [...all].filter(([key]) => rank(key) >= 0).sort(([a], [b]) => rank(a) - rank(b)),
      ),
      revision: numberOf(all.get("revision")),
      version: numberOf(all.get("version")),
      hasDraft: isTrue(all.get("has_draft")),
      draft: draftOf(all.get("draft")),
      updated: {
        name: textOf(all.get("updated_by")) || "someone",
        at: textOf(all.get("updated_at")),
      },
      started: isTrue(all.get("started")),
      source: textOf(all.get("source")),
    };
  }

  return {
    read: async (name: string) =>
      storedOf(await body(api.GET(routeOf(kind), { params: paramsFor(name), parseAs: "text" }))),
    async readVersion(name: string, version: number) {
      const request = { params: { path: { name, version } }, parseAs: "text" } as const;
      const route = `/${pluralOf(kind)}/{name}/versions/{version}` as const;
      return storedOf(await body(api.GET(route, request))).value;
    },
    /** Who made the versions after that one, oldest first. */
    async authorsAfter(name: string, version: number): Promise<Author[]> {
      const params = { path: { name } };
      const { items } = await body(api.GET(`/${pluralOf(kind)}/{name}/versions`, { params }));
      return items
        .filter((each) => each.version > version)
        .map((each) => ({ name: each.created_by, at: each.created_at }))
        .reverse();
    },
    /**
     * Refused with 412 unless it is still at that revision or, with none, does not exist.
     * With `rebase`, the draft counts as begun from the newest version.
     */
    async write(name: string, json: string, terms: { revision: number | null; rebase: boolean }) {
      const { revision, rebase } = terms;
      const headers = revision ? { "If-Match": `"${revision}"` } : { "If-None-Match": "*" };
      const request = {
        params: paramsFor(name, rebase || undefined),
        headers,
        parseAs: "text",
        ...textBody(json),
      } as const;
      return storedOf(await body(api.PUT(routeOf(kind), request)));
    },
  };
}
