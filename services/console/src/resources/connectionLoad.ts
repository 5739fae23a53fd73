/** How busy a connection is, in words. */

export interface Load {
  active_jobs?: number;
  waiting_jobs?: number;
  max_active_jobs?: number | string | null;
}

export function loadInWords({ active_jobs = 0, waiting_jobs = 0, max_active_jobs }: Load) {
  const active = max_active_jobs
    ? `${active_jobs} of ${max_active_jobs} in use`
    : `${active_jobs} in use, no limit`;
  return waiting_jobs ? `${active}, ${waiting_jobs.toLocaleString("en")} waiting` : active;
}
