import { SearchX } from "lucide-react";
import { useParam } from "../browser/searchParams";
import { EmptyState } from "./EmptyState";
import { SearchBox } from "./Field";

/** A list's search, kept in the address: its text, its box, and what to show if it finds nothing. */
export function useSearch(label: string) {
  const [search, setSearch] = useParam("search");
  return {
    search,
    box: <SearchBox label={label} value={search} onChange={setSearch} />,
    nothing: search ? <NothingFound search={search} /> : null,
  };
}

export const NothingFound = ({ search }: { search: string }) => (
  <EmptyState icon={SearchX} title={`Nothing here matches “${search}”`} />
);
