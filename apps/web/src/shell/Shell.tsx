import "./shell.css";
import { Dialog } from "@base-ui/react/dialog";
import { useQuery } from "@tanstack/react-query";
import { Inbox, Menu } from "lucide-react";
import { useState } from "react";
import { Link, Outlet, useLocation } from "react-router";
import { inboxQuery } from "../approvals/api";
import { Brand } from "./Brand";
import { Sidebar } from "./Sidebar";
import { WaitingCount } from "./title";

function Drawer() {
  const { key } = useLocation();
  // Following a link changes the key, which closes the drawer.
  const [openAt, setOpenAt] = useState<string>();
  return (
    <Dialog.Root open={openAt === key} onOpenChange={(open) => setOpenAt(open ? key : undefined)}>
      <Dialog.Trigger className="button quiet" aria-label="Menu">
        <Menu />
      </Dialog.Trigger>
      <Dialog.Portal>
        <Dialog.Backdrop className="backdrop" />
        <Dialog.Popup className="drawer" aria-label="Menu">
          <Sidebar />
        </Dialog.Popup>
      </Dialog.Portal>
    </Dialog.Root>
  );
}

export function Shell() {
  const inbox = useQuery(inboxQuery);
  const waiting = inbox.data?.length ?? 0;
  return (
    <WaitingCount value={waiting}>
      <div className="shell">
        <a className="skip button" href="#main">
          Skip to content
        </a>
        <header className="topbar">
          <Drawer />
          <Brand />
          <Link
            className="button quiet"
            to="/approvals"
            aria-label={`Approvals, ${waiting} waiting`}
          >
            <Inbox />
            {waiting > 0 && <span className="count">{waiting}</span>}
          </Link>
        </header>
        <Sidebar />
        <main id="main" tabIndex={-1}>
          {inbox.isError && (
            <p className="away" role="alert">
              Crewdock does not answer. Trying again; what you see may be out of date.
            </p>
          )}
          <Outlet />
        </main>
      </div>
    </WaitingCount>
  );
}
