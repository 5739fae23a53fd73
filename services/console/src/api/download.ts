/** Saves an answer as a file. A plain link cannot, since it would carry no token. */
import { toast } from "../browser/toast";

/** `download("a.csv", api.GET(…, { parseAs: "blob" }))` */
export async function download(name: string, call: Promise<{ data?: Blob }>) {
  try {
    const href = URL.createObjectURL((await call).data ?? new Blob());
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    toast((error as Error).message, "failed");
  }
}
