/** Reads one workflow. Its type is derived from the generated ones. */

import type { Schemas } from "../api/client";
import { POLL_INTERVAL, useGet } from "../api/queries";

type Scalar = string | number | boolean;
type Each<T> = { [Key in keyof T]: LongForm<T[Key]> };

/**
 * The OpenAPI document describes every way to write a definition. The api answers in one of them:
 * text for any scalar, a list or a mapping where a short form is allowed, and no nulls.
 */
type LongForm<T> = [Extract<T, object>] extends [never]
  ? Scalar extends T
    ? string
    : NonNullable<T>
  : Each<Extract<T, object>>;

type Stored = Required<Schemas["StoredWorkflow"]>;
type Definition = Each<Schemas["WorkflowDefinition"]>;

export type Parameter = Each<Schemas["ParameterDefinition"]>;
export type Workflow = Definition &
  Required<Pick<Definition, "jobs">> &
  Omit<Stored, keyof Definition> & { run_timezone: string };

export const useWorkflow = (name: string) =>
  useGet(
    "/workflows/{name}",
    { path: { name } },
    { select: (stored) => stored as Workflow, refetchInterval: 3 * POLL_INTERVAL },
  );
