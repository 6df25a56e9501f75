import type { Architecture } from "../api/types";
import { Table } from "../design/Table";
import { revealed } from "../text/format";

/** What a person agrees to by confirming. */
export function ToConfirm({ architecture }: { architecture: Architecture }) {
  return (
    <>
      <Table label="Modules" columns={["Module", "Image", "Setup", "Tests"]}>
        {architecture.modules.map(({ name, image, setup_command, test_command }) => (
          <tr key={name}>
            <td>
              <strong>{name}</strong>
            </td>
            {[image, setup_command, test_command].map((text, column) => (
              <td key={column}>
                {text ? (
                  <code className="verbatim">{revealed(text)}</code>
                ) : (
                  <span className="muted">None</span>
                )}
              </td>
            ))}
          </tr>
        ))}
      </Table>
      <p className="muted small">
        The server will run these commands in the sandbox without asking again.
      </p>
    </>
  );
}
