import { CircleAlert, Compass } from "lucide-react";
import { Link, useRouteError } from "react-router";
import { Page } from "../design/Page";
import { Empty } from "../design/States";

export function NotFound() {
  return (
    <Page title="Not found">
      <Empty
        icon={Compass}
        title="There is no such page"
        action={
          <Link className="button" to="/">
            Go to the inbox
          </Link>
        }
      >
        The address may be mistyped, or what it named was removed.
      </Empty>
    </Page>
  );
}

export function Crashed() {
  return (
    <Page title="Something went wrong">
      <Empty
        icon={CircleAlert}
        title="This page could not be drawn"
        action={
          <a className="button" href={location.pathname}>
            Reload
          </a>
        }
      >
        The agents' work is not affected. {String(useRouteError())}
      </Empty>
    </Page>
  );
}
