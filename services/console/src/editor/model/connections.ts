/** Fits a connection's form to the scheme of its URL. */

import type { Shape } from "./shapes";
import { type Fields, textOf } from "./value";

const SFTP = ["key", "host_key"];
const OAUTH_CLIENT = ["client_id", "client_secret", "token_params"];

/** A key that it has is never left out. */
export function connectionShape(shape: Shape, connection: Fields): Shape {
  const url = textOf(connection.get("url"));
  const [isSftp, isWeb] = [/^\s*sftp:/i.test(url), /^\s*https?:/i.test(url)];
  const web = ["token", "token_url"];
  const main = [
    ...(isSftp ? SFTP : isWeb ? web : []),
    ...(connection.get("token_url") ? OAUTH_CLIENT : []),
  ];
  const useless = isSftp ? [...web, ...OAUTH_CLIENT, "headers", "driver"] : [];
  if (isWeb) useless.push(...SFTP, "driver");
  const properties = Object.entries(shape.properties ?? {})
    .filter(([key]) => connection.has(key) || !useless.includes(key))
    .map(([key, part]) => [key, main.includes(key) ? { ...part, main: true } : part]);
  return { ...shape, properties: Object.fromEntries(properties) };
}
