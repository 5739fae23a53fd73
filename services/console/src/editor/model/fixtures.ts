/** Fixtures for tests: a small schema with each kind of field. */
import type { Schema, Shape } from "./shapes";
import { fieldsOf, NO_FIELDS } from "./value";
import { withYaml } from "./work";
import { readYaml } from "./yaml";

const template = (language: Shape["language"]): Shape => ({ type: "string", language });
const object = (properties: Record<string, Shape>, more?: Shape): Shape => ({
  type: "object",
  properties,
  ...more,
});
const mapping = (values: Shape): Shape => ({ type: "object", additionalProperties: values });
const list = (items: Shape): Shape => ({ type: "array", items });
const [text, plain] = [template("text"), { type: "string" } as const];
const job: Shape = { type: "string", names: "Job" };
const params = mapping(
  object({ value: text, type: plain, masked: plain }, { short_form: "value" }),
);

export const SCHEMA: Schema = {
  kinds: {
    Workflow: object({
      params,
      events: list(object({ params: mapping(text) })),
      jobs: list(object({}, { title: "Job" })),
    }),
    Script: object({ params, language: plain, text: { type: "string", format: "code" } }),
    Connection: object({
      url: template("url"),
      user: text,
      key: { ...text, secret: true },
      headers: mapping(text),
    }),
  },
  jobs: {
    t: object({
      description: plain,
      after: list(job),
      use: { type: "string", names: "Script" },
      script: template("bash"),
      url: template("url"),
      json: { language: "json" },
      with: { language: "json" },
      env: mapping(text),
      headers: mapping(text),
      params: mapping(text),
      attach: list(object({ job }, { required: ["job"] })),
    }),
  },
  sampled: {},
  secret_keys: "(password|token|authorization|(?<![a-z])pass|^key)$",
  time_zones: [],
};

export const read = (yaml: string) => fieldsOf(readYaml(yaml).value);
export const typing = (yaml: string) => withYaml({ value: NO_FIELDS }, yaml);
