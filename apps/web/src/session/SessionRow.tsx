import "./rows.css";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { Person } from "../account/Person";
import { Time } from "../design/Time";
import { useMe } from "../login/api";
import { Sentence } from "../text/Sentence";

type Props = {
  to: string;
  title: string;
  where?: string;
  openedBy: string;
  detail: string;
  at: string;
  badge: ReactNode;
};

export function SessionRow({ to, title, where, openedBy, detail, at, badge }: Props) {
  return (
    <Link className="session-row" to={to}>
      <strong className="truncate">{title}</strong>
      {badge}
      <p className="muted small clamped">
        <Sentence text={detail} />
      </p>
      <p className="muted small truncate">
        {where && `${where} · `}
        {openedBy !== useMe().id && (
          <>
            <Person id={openedBy} /> ·{" "}
          </>
        )}
        <Time at={at} />
      </p>
    </Link>
  );
}
