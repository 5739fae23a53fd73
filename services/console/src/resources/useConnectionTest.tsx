/** Tests a connection or a notifier. The result is shown only while all that it rests on is the same. */
import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { PlugZap, Send } from "lucide-react";
import { useEffect, useEffectEvent } from "react";
import { useParams } from "wouter";
import { body, type Schemas, server } from "../api/client";
import { POLL_INTERVAL } from "../api/queries";
import { useWorkspace } from "../api/workspace";
import { setParams, useParam } from "../browser/searchParams";
import { at, type Fields, textOf, toJson } from "../editor/model/value";
import { textBody } from "../editor/state/definitionStore";
import type { EditorState } from "../editor/state/useEditor";
import { useSave } from "../editor/state/useSave";
import { displayText } from "../format/text";
import { Button } from "../ui/Button";
import { Notice } from "../ui/Notice";

const SECRET = /secret\.(?!sealed\.)([\p{L}\p{M}\p{N}_.-]+)/gu;

/** The state of what a definition reads: the workspace's parameters, its secrets and its driver. */
function useFingerprint() {
  const { api, name: workspace } = useWorkspace();
  return async (definition: Fields) => {
    const path = { workspace };
    const { params } = await body(
      server.GET("/api/v1/workspaces/{workspace}", { params: { path } }),
    );
    const json = toJson(definition);
    const read = JSON.stringify(/[$#]\{(?!secret\.)|#\[\[/.test(json) ? params : null);
    const driver = textOf(at(definition, "driver"));
    const found = await Promise.allSettled([
      ...[...new Set([...(json + read).matchAll(SECRET)].map(([, name = ""]) => name))].map(
        (name) => body(api.GET("/secrets/{name}", { params: { path: { name } } })),
      ),
      driver &&
        body(
          api.GET("/file-versions/{name}", {
            params: { path: { name: driver }, query: { limit: 1 } },
          }),
        ),
    ]);
    return JSON.stringify([read, found]);
  };
}

export function useConnectionTest(editor: EditorState) {
  const { kind, value, stored, dirty } = editor;
  const { api } = useWorkspace();
  const [fingerprintOf, cache] = [useFingerprint(), useQueryClient()];
  const test = useMutation({
    async mutationFn(definition: Fields) {
      const fingerprint = await fingerprintOf(definition);
      const params = { path: { name: stored?.name ?? "" } };
      const answer = await body(
        kind === "Connection"
          ? api.POST("/connections/{name}/test", { params })
          : stored && !dirty
            ? api.POST("/notifiers/{name}/test", { params })
            : api.POST("/notifiers/test", textBody(toJson(definition))),
      );
      return { ...answer, fingerprint };
    },
  });
  const isSame = test.variables !== undefined && toJson(test.variables) === toJson(value);
  const watched = useQuery({
    queryKey: ["basis", test.submittedAt],
    queryFn: async () => {
      // A colleague's change of the definition itself reaches the editor this way.
      await cache.invalidateQueries({ queryKey: ["stored", kind] });
      return fingerprintOf(value);
    },
    enabled: isSame && test.isSuccess,
    refetchInterval: POLL_INTERVAL,
    gcTime: 0,
  });
  const isOutdated = watched.data !== undefined && watched.data !== test.data?.fingerprint;

  // A connection is saved first. A new one then moves to another page, so the request is in the address.
  const save = useSave(editor, () => setParams({ test: 1 }));
  const [[requested], { name: address }] = [useParam("test"), useParams()];
  const isDue = Boolean(requested && address && kind === "Connection");
  const start = useEffectEvent(() => {
    setParams({ test: null });
    test.mutate(value);
  });
  useEffect(() => {
    if (isDue) start();
  }, [isDue]);

  const isNotifier = kind === "Notifier";
  return {
    button: (
      <Button
        icon={isNotifier ? Send : PlugZap}
        busy={save.isPending || test.isPending}
        disabled={isNotifier && Boolean(editor.fault || editor.problems.some(isOfUrl))}
        onClick={() => (isNotifier ? test.mutate(value) : save.mutate())}
      >
        {isNotifier ? "Send a test" : stored && !dirty ? "Test" : "Save and test"}
      </Button>
    ),
    result: isSame && !editor.fault && (
      <Result {...{ isNotifier, isOutdated }} answer={test.data} error={test.error} />
    ),
  };
}

const isOfUrl = ({ path }: EditorState["problems"][number]) => path?.[0] === "url";

interface Props {
  isNotifier: boolean;
  isOutdated: boolean;
  answer?: Schemas["Tested"];
  error: Error | null;
}

function Result({ isNotifier, isOutdated, answer, error }: Props) {
  if (error) return <Notice tone="bad">It could not be tested. {error.message}</Notice>;
  if (!answer)
    return <Notice tone="busy">{isNotifier ? "Sending…" : "An executor is connecting…"}</Notice>;
  if (isOutdated)
    return <Notice>Something that it uses has changed since the test. Test it again.</Notice>;
  if (!answer.ok) return <Notice tone="bad">It does not work: {answer.error}</Notice>;
  return (
    <Notice tone="good">
      {isNotifier
        ? "The test message was accepted. See that it has arrived."
        : `It works. ${answer.server ? displayText(answer.server) : ""}`}
    </Notice>
  );
}
