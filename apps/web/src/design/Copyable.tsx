import { Copy } from "lucide-react";
import { Button } from "./Button";
import { toast } from "./Toasts";

async function copy(text: string) {
  try {
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  } catch {
    toast("This browser does not allow copying here. Select the text and copy it.", "bad");
  }
}

export function Copyable({ text, label }: { text: string; label: string }) {
  return (
    <div className="copyable">
      <code className="grow">{text}</code>
      <Button look="quiet" icon={Copy} aria-label={`Copy ${label}`} onClick={() => copy(text)} />
    </div>
  );
}
