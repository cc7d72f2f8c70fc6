// The dialog that adds a stimulus and its picture to the study.

import { once } from "./commands.js";
import { $, setText, toast } from "./dom.js";
import { fetched } from "./server.js";

/** `onAdded` gets the stimulus's name, and the name by which its AOIs know it. */
export function connectNewStimulus(onAdded) {
  const dialog = $("#stimulus-dialog");
  const [form, notice] = [$("form", dialog), $(".notice", dialog)];
  const { picture, stimulus } = form.elements;
  $("#new-stimulus").onclick = () => {
    form.reset();
    setText(notice, "");
    dialog.showModal();
  };
  $("[type=button]", dialog).onclick = () => dialog.close();
  picture.onchange = () => (stimulus.value ||= picture.files[0]?.name.replace(/\.\w+$/, "") ?? "");
  form.onsubmit = once(async () => {
    const [file] = picture.files;
    try {
      const added = await fetched("stimuli", { name: stimulus.value, file: file.name }, { method: "POST", body: file });
      dialog.close();
      toast(`Added ${added.name}, with the picture ${added.path}.`);
      onAdded(added.name, added.known_as);
    } catch (error) {
      setText(notice, error.message);
    }
  });
}
