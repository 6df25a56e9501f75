import { Toast } from "@base-ui/react/toast";
import { CircleAlert, CircleCheck, X } from "lucide-react";

const manager = Toast.createToastManager();

export function toast(description: string, type: "good" | "bad" = "good") {
  manager.add({ description, type, timeout: type === "bad" ? 12_000 : 4000 });
}

function List() {
  return Toast.useToastManager().toasts.map((shown) => (
    <Toast.Root
      key={shown.id}
      toast={shown}
      className="card toast"
      data-tone={shown.type}
      aria-label="Notification"
    >
      {shown.type === "bad" ? <CircleAlert className="toned" /> : <CircleCheck className="toned" />}
      <Toast.Description className="grow" />
      <Toast.Close className="button quiet" aria-label="Dismiss" aria-hidden={false}>
        <X />
      </Toast.Close>
    </Toast.Root>
  ));
}

export function Toasts() {
  return (
    <Toast.Provider toastManager={manager}>
      <Toast.Viewport className="toasts stack tight">
        <List />
      </Toast.Viewport>
    </Toast.Provider>
  );
}
