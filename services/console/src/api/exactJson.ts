/** Reads users' data without rounding it: a 64-bit id does not fit a JavaScript number. */

type Source = { source?: string } | undefined;
const { rawJSON } = JSON as { rawJSON?: (text: string) => unknown };

/** `await parseExactJson(api.GET(…, { parseAs: "text" }))`. `JSON.stringify` gives every digit back. */
export async function parseExactJson<T>(call: Promise<{ data?: string }>): Promise<T> {
  const { data = "null" } = await call;
  if (!rawJSON || !/\d{16}/.test(data)) return JSON.parse(data);
  return JSON.parse(data, (_, value, context?: Source) =>
    Math.abs(typeof value === "number" ? value : 0) > Number.MAX_SAFE_INTEGER && context?.source
      ? rawJSON(context.source)
      : value,
  );
}
