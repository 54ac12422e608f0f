// Starts the docs site.

import "../shared/base.css";
import "./docs.css";
import { render } from "preact";
import icon from "../shared/icon.svg";
import { NodeList } from "../shared/node-list";
import { ThemeSelect } from "../shared/theme";
import { NodePage } from "./node-page";
import { Overview } from "./overview";
import { route, visit } from "./route";
import { search } from "./search";
import { nodesById, site } from "./site";

function Docs() {
  const { uniqueId, column } = route.value;
  const node = nodesById.get(uniqueId ?? "");
  const generated = new Date(site.generated_at).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  return (
    <>
      <header>
        <img src={icon} alt="" width={20} height={20} />
        <a href="#/">{site.project}</a>
        <span class="muted fill">
          {site.adapter} · generated {generated}
        </span>
        <ThemeSelect />
      </header>
      <div id="columns">
        <nav aria-label="Project">
          <NodeList
            label="Search"
            search={search}
            open={(found) => visit(found.unique_id, found.column)}
            current={uniqueId}
          />
        </nav>
        <main class="scroll" key={uniqueId}>
          {node ? (
            <NodePage node={node} column={column} />
          ) : uniqueId ? (
            <p class="empty">The project has no {uniqueId}.</p>
          ) : (
            <Overview />
          )}
        </main>
      </div>
    </>
  );
}

route.subscribe(({ uniqueId }) => {
  document.title = [nodesById.get(uniqueId ?? "")?.label, `${site.project} docs`].filter(Boolean).join(" · ");
});
render(<Docs />, document.body);
