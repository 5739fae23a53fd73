/** Uploads files, and tells how far each has come. `fetch` cannot, so this uses XMLHttpRequest. */

import { useQueryClient } from "@tanstack/react-query";
import { useState } from "react";
import { rootOf } from "../api/client";
import { problemOf } from "../api/problems";
import { token } from "../api/token";
import { useWorkspace } from "../api/workspace";
import { toast } from "../browser/toast";
import { useWindowEvent } from "../browser/useWindowEvent";

export interface Upload {
  name: string;
  size: number;
  sent: number;
  request: XMLHttpRequest;
}

export function useUploads() {
  const [workspace, cache] = [useWorkspace().name, useQueryClient()];
  const [uploads, setUploads] = useState<Upload[]>([]);
  useWindowEvent("beforeunload", (event) => uploads.length > 0 && event.preventDefault());

  /** The same bytes again make no new version, so an upload needs no idempotency key. */
  function send(file: File, name: string) {
    const request = new XMLHttpRequest();
    request.open("PUT", `${rootOf(workspace)}/files/${encodeURIComponent(name)}`);
    request.setRequestHeader("Authorization", `Bearer ${token()}`);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded }) =>
      setUploads((all) =>
        all.map((each) => (each.request === request ? { ...each, sent: loaded } : each)),
      );
    request.onloadend = () => setUploads((all) => all.filter((each) => each.request !== request));
    setUploads((all) => [...all, { name, size: file.size, sent: 0, request }]);
    return new Promise<UploadResult>((end) => {
      const fail = (cause: string) => end({ name, outcome: "failed", cause });
      request.onerror = () => fail("The connection was lost, or this is a folder. Try again.");
      request.onabort = () => end({ name, outcome: "cancelled" });
      request.onload = () => {
        if (request.status >= 300) return fail(problemOf(request.status, request.response).message);
        end({ name, outcome: request.status === 201 ? "uploaded" : "unchanged" });
        void cache.invalidateQueries({ queryKey: ["/files"] }, { cancelRefetch: false });
      };
      request.send(file);
    });
  }

  async function upload(files: File[], group: string) {
    if (!files.length) return;
    const sending = files.map((file) => send(file, group ? `${group}/${file.name}` : file.name));
    toast(...summarizeUploads(await Promise.all(sending)));
    void cache.invalidateQueries();
  }
  return { uploads, upload };
}

const OUTCOMES = ["uploaded", "unchanged", "cancelled", "failed"] as const;

interface UploadResult {
  name: string;
  outcome: (typeof OUTCOMES)[number];
  cause?: string;
}

const describeUpload = ({ name, outcome, cause }: UploadResult) =>
  ({
    uploaded: `Uploaded ${name}`,
    unchanged: `${name} has not changed`,
    cancelled: `The upload of ${name} was cancelled`,
    failed: `The upload of ${name} failed. ${cause}`,
  })[outcome];

export function summarizeUploads(batch: UploadResult[]): [string, "done" | "failed"] {
  const ended = (how: UploadResult["outcome"]) => batch.filter(({ outcome }) => outcome === how);
  const tone = ended("failed").length ? "failed" : "done";
  if (batch.length === 1) return [batch.map(describeUpload).join(), tone];
  const counts = OUTCOMES.flatMap((how) =>
    ended(how).length ? `${ended(how).length} ${how}` : [],
  );
  const failures = ended("failed").map(({ name, cause }) => `${name}: ${cause}`);
  return [[`${batch.length} files: ${counts.join(", ")}`, ...failures].join("\n"), tone];
}
