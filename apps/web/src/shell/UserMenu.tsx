import { ChevronsUpDown, KeyRound, LogOut, Monitor, Moon, Sun } from "lucide-react";
import { useNavigate } from "react-router";
import { Menu, MenuItem } from "../design/Menu";
import { toast } from "../design/Toasts";
import { logOut, useMe } from "../login/api";
import { applyTheme } from "./theme";

export function UserMenu() {
  const me = useMe();
  const navigate = useNavigate();
  const trigger = (
    <button type="button" className="nav-item">
      <span className="initial" aria-hidden>
        {[...me.name][0]}
      </span>
      <span className="truncate grow">{me.name}</span>
      <ChevronsUpDown />
    </button>
  );
  return (
    <Menu trigger={trigger}>
      <MenuItem onClick={() => navigate("/account")}>
        <KeyRound /> Tokens and people
      </MenuItem>
      <MenuItem onClick={() => applyTheme("light")}>
        <Sun /> Light theme
      </MenuItem>
      <MenuItem onClick={() => applyTheme("dark")}>
        <Moon /> Dark theme
      </MenuItem>
      <MenuItem onClick={() => applyTheme("system")}>
        <Monitor /> System theme
      </MenuItem>
      <MenuItem onClick={() => logOut().catch((error: Error) => toast(error.message, "bad"))}>
        <LogOut /> Sign out
      </MenuItem>
    </Menu>
  );
}
