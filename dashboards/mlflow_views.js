// MLflow applies a saved view only on the way in. After Reload or Back it shows the columns that the browser has
// stored for the experiment instead. So the view in the address is stored there, before MLflow's own code looks.
// `views` holds each view's state, by experiment and key.
views => {
  const place = experiment => `MLflowLocalStorage-1.1-ExperimentPage-["${experiment}"]-ReactComponentState`;
  const keepView = () => {
    const [, experiment, key] = location.hash.match(/^#\/experiments\/(\d+)\/.*[?&]viewStateShareKey=([\w-]+)/) ?? [];
    if (views[experiment]?.[key]) localStorage[place(experiment)] = views[experiment][key];
  };
  // An experiment opens on its first view, also from the list. A stored filter may be for a board that is gone.
  for (const [experiment, own] of Object.entries(views)) {
    const board = localStorage[place(experiment)]?.match(/tags\.board = '(\w+)'/)?.[1];
    if (!localStorage[place(experiment)] || (board && !own[`leaderboard-${board}`])) {
      localStorage[place(experiment)] = Object.values(own)[0];
    }
  }
  // Else a chat panel covers a quarter of the table, and a click on a row switches to MLflow's pages for chat models.
  localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] ??= "true";
  localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
  keepView();
  addEventListener("popstate", keepView);
}
