import { ChevronRight } from "lucide-react";
import { Fragment, type ReactNode, useEffect } from "react";
import { Link } from "wouter";

interface Props {
  title: string;
  /** The pages above this one: their words and addresses. */
  crumbs?: [string, string][];
  /** Beside the title. */
  badges?: ReactNode;
  actions?: ReactNode;
  /** Tabs and filters, in a bar under the title. */
  toolbar?: ReactNode;
  /** Otherwise the content reaches the edges, as a table or a canvas should. */
  padded?: boolean;
  children: ReactNode;
}

/** The body is a column that fills the window and scrolls. */
export function Page({ title, crumbs = [], badges, actions, toolbar, padded, children }: Props) {
  const documentTitle = [title, ...crumbs.map(([words]) => words).reverse(), "Headrace"].join(
    " · ",
  );
  useEffect(() => {
    document.title = documentTitle;
  }, [documentTitle]);
  return (
    <>
      <header className="page-head">
        {crumbs.map(([words, href]) => (
          <Fragment key={href}>
            <Link className="crumb clip" href={href}>
              {words}
            </Link>
            <ChevronRight className="muted" />
          </Fragment>
        ))}
        <h1 className="clip">{title}</h1>
        {badges}
        <span className="grow" />
        <div className="row wrap">{actions}</div>
      </header>
      {toolbar && <div className="toolbar">{toolbar}</div>}
      <div className={padded ? "page-body padded" : "page-body"}>{children}</div>
    </>
  );
}
