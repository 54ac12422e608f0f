import { figure } from "../shared/format";
import { Markdown } from "./markdown";
import { address } from "./route";
import { childrenOf, indexBy, listed, plural, site } from "./site";

const MOST_USED = 12;

/** The front page: what the project has, its `__overview__` docs block, and some models to start from. */
export function Overview() {
  const ofType = indexBy(listed, (node) => [node.resource_type]);
  const types = [...new Set(listed.map((node) => node.resource_type))];
  const counts = [...types.map((type) => [type, ofType(type).length] as const), ["test", site.tests.length] as const];
  const mostUsed = ofType("model")
    .map((node) => ({ node, readers: childrenOf(node.unique_id).length }))
    .sort((a, b) => b.readers - a.readers)
    .slice(0, MOST_USED);
  return (
    <article>
      <h1>{site.project}</h1>
      <ul class="counts">
        {counts.map(([type, size]) => (
          <li>
            <b>{figure(size)}</b> {size === 1 ? type.replace("_", " ") : plural(type)}
          </li>
        ))}
      </ul>
      <Markdown text={site.overview} />
      {mostUsed.length > 0 && (
        <section>
          <h2>Most used models</h2>
          <table>
            <thead>
              <tr>
                <th>Model</th>
                <th class="numeric">Used by</th>
                <th>Description</th>
              </tr>
            </thead>
            <tbody>
              {mostUsed.map(({ node, readers }) => (
                <tr>
                  <td>
                    <a href={address(node.unique_id)}>{node.label}</a>
                  </td>
                  <td class="numeric">{figure(readers)}</td>
                  <td>
                    <Markdown text={node.description?.split("\n\n")[0]} />
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
        </section>
      )}
    </article>
  );
}
