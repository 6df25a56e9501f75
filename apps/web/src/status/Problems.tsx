import { useQuery } from "@tanstack/react-query";
import { Notice } from "../design/States";
import { Sentence } from "../text/Sentence";

import { problemsOf, statusQuery } from "./api";

/** What the installation lacks, such as a model or Docker, in the words of the service that lacks it. */
export function Problems() {
  const status = useQuery(statusQuery).data;
  return (status ? problemsOf(status) : []).map((problem) => (
    <Notice key={problem} tone="warn">
      <p>
        <Sentence text={problem} />
      </p>
    </Notice>
  ));
}
