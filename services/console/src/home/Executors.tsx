import { POLL_INTERVAL, useGet } from "../api/queries";
import { Tag } from "../ui/Tag";
import { HomeCard } from "./HomeCard";

export function Executors() {
  const { data } = useGet(
    "/executors",
    { query: { limit: 1000 } },
    { refetchInterval: POLL_INTERVAL },
  );
  if (!data) return null;
  const order = ({ pool, types }: (typeof data.items)[number]) => `${pool} ${types}`;
  const none = (
    <>
      None is at work, so no job can run. Start one with <code>headrace serve executor</code>.
    </>
  );
  return (
    <HomeCard title="Executors" total={data.items.length} none={none}>
      {data.items
        .toSorted((a, b) => order(a).localeCompare(order(b)))
        .map(({ id, host, pool, types, slots, running, draining }) => (
          <div key={id} title={id}>
            <div className="grow">
              <div className="clip" title={types.join(", ")}>
                {types.join(", ")}
              </div>
              <div className="clip muted">
                pool {pool} on {host}
              </div>
            </div>
            {draining && <Tag tone="warn">draining</Tag>}
            <span className="muted">
              {running} of {slots}
            </span>
            <span className="meter">
              <i
                data-tone={running < slots ? "busy" : "warn"}
                style={{ width: `${(running / slots) * 100}%` }}
              />
            </span>
          </div>
        ))}
    </HomeCard>
  );
}
