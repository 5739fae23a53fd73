import { useGet } from "../api/queries";
import { useParam } from "../browser/searchParams";

/** Sets `tag` in the address. */
export function TagFilter() {
  const [tag, setTag] = useParam("tag");
  const tags = useGet("/overview/tags", { query: { limit: 1000 } }).data?.items ?? [];
  return (
    <select aria-label="Tag" value={tag} onChange={(event) => setTag(event.target.value)}>
      <option value="">Any tag</option>
      {tag && !tags.some(({ name }) => name === tag) && <option>{tag}</option>}
      {tags.map(({ name, workflows }) => (
        <option key={name} value={name}>
          {name} ({workflows})
        </option>
      ))}
    </select>
  );
}
