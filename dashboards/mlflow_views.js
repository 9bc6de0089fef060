// This runs before MLflow's own code, and makes its pages show the view that the address names.
// `views` holds the states of our views, by experiment.
views => {
  // What MLflow keeps in the address. The rest of a view, such as its columns, is only in memory.
  const SEARCH = [
    "searchFilter", "orderByKey", "orderByAsc", "startTime", "lifecycleFilter", "modelVersionFilter", "datasetsFilter",
  ];
  const BOARD = /tags\.board = '\w+'/;

  const here = () => {
    const [, path, query] = location.hash.match(/^([^?]*)\??(.*)/);
    const params = new URLSearchParams(query);
    return {path, params, view: params.get("viewStateShareKey"), hasSearch: SEARCH.some(name => params.has(name))};
  };

  // MLflow applies a view only if the address has no search, and then writes the view's search there. So after Reload
  // or Back it would show other columns. The search is taken out for a moment, and put back once the view is applied.
  let withSearch = null;
  const applyView = () => {
    const {path, params, view, hasSearch} = here();
    withSearch = view && hasSearch ? location.hash : null;
    if (withSearch) {
      SEARCH.forEach(name => params.delete(name));
      History.prototype.replaceState.call(history, history.state, "", `${path}?${params}`);
    }
  };
  const putSearchBack = () => {
    History.prototype.replaceState.call(history, history.state, "", withSearch);
    withSearch = null;
    dispatchEvent(new PopStateEvent("popstate", {state: history.state}));
  };

  // MLflow moves between its pages by these two calls, which fire no event.
  let shown = here();
  for (const call of ["pushState", "replaceState"]) {
    history[call] = (...given) => {
      History.prototype[call].apply(history, given);
      shown = here();
      if (call === "pushState") withSearch = null;
      if (withSearch && shown.hasSearch) queueMicrotask(putSearchBack);
    };
  }

  addEventListener("popstate", event => {
    if (!event.isTrusted) return;
    const left = shown;
    shown = here();
    const isSamePage = shown.path === left.path;
    if (!isSamePage || shown.view !== left.view) applyView();
    // MLflow reads the user's own layout only as the page opens.
    if (isSamePage && left.view && !shown.view) location.reload();
  });
  applyView();

  // An address that names no view gets the layout that the browser has stored, which is the user's.
  for (const [experiment, states] of Object.entries(views)) {
    const place = `MLflowLocalStorage-1.1-ExperimentPage-["${experiment}"]-ReactComponentState`;
    const layout = (localStorage[place] ??= JSON.stringify(states[0]));
    // Every results folder has an experiment 1, so a stored filter may be for another's board, and would find nothing.
    const board = layout.match(BOARD)?.[0];
    if (board && !states.some(state => state.searchFilter === board)) {
      localStorage[place] = layout.replace(BOARD, states[0].searchFilter);
    }
  }

  // Else a chat panel covers a quarter of the table, and a click on a row switches to MLflow's pages for chat models.
  localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] ??= "true";
  localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
}
