import { Download } from "lucide-react";
import { type ReactNode, useState } from "react";
import { download } from "../api/download";
import { Button } from "./Button";

interface Props {
  /** Of the file. Its folders are left out. */
  name: string;
  request: () => Promise<{ data?: Blob }>;
  label?: string;
  children?: ReactNode;
}

/** It is busy until all has come, since the browser shows nothing before then. */
export function DownloadButton({ name, request, ...rest }: Props) {
  const [busy, setBusy] = useState(false);
  async function save() {
    setBusy(true);
    await download(name.slice(name.lastIndexOf("/") + 1), request());
    setBusy(false);
  }
  return <Button kind="quiet" icon={Download} busy={busy} onClick={save} {...rest} />;
}
