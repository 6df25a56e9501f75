import "./shell.css";
import { Dialog } from "@base-ui/react/dialog";
import { useQuery } from "@tanstack/react-query";
import { Hand, Menu } from "lucide-react";
import { type MouseEvent, useEffect, useRef, useState } from "react";
import { Link, Outlet, useLocation } from "react-router";
import { inboxQuery } from "../approvals/api";
import { Brand } from "./Brand";
import { Sidebar } from "./Sidebar";
import { WaitingCount } from "./title";

function Drawer() {
  const [open, setOpen] = useState(false);
  const closeOnChoice = ({ target }: MouseEvent) => {
    if ((target as Element).closest("a, [role=menuitem]")) setOpen(false);
  };
  return (
    <Dialog.Root open={open} onOpenChange={setOpen}>
      <Dialog.Trigger className="button quiet" aria-label="Menu">
        <Menu />
      </Dialog.Trigger>
      <Dialog.Portal>
        <Dialog.Backdrop className="backdrop" />
        <Dialog.Popup className="drawer" onClick={closeOnChoice} aria-label="Menu">
          <Sidebar />
        </Dialog.Popup>
      </Dialog.Portal>
    </Dialog.Root>
  );
}

export function Shell() {
  const inbox = useQuery(inboxQuery);
  const waiting = inbox.data?.length ?? 0;
  const main = useRef<HTMLElement>(null);
  const { pathname } = useLocation();
  const shown = useRef(pathname);
  useEffect(() => {
    if (shown.current === pathname) return;
    shown.current = pathname;
    main.current?.scrollTo(0, 0);
    // The keyboard goes on in the new page, unless it is in that page already, as with tabs.
    if (!main.current?.contains(document.activeElement)) main.current?.focus();
  }, [pathname]);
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
            <Hand />
            {waiting > 0 && <span className="count">{waiting}</span>}
          </Link>
        </header>
        <Sidebar />
        <main ref={main} id="main" tabIndex={-1}>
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
