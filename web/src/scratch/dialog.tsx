import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** A modal dialog, open for as long as it is drawn. Without `close`, Escape does not dismiss it. */
export function Dialog(props: { title: string; close?: () => void; children: ComponentChildren }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const show = () => dialog.current?.showModal();
  useLayoutEffect(show, []);
  return (
    <dialog ref={dialog} aria-label={props.title} onClose={props.close ?? show}>
      <h2>{props.title}</h2>
      {props.children}
    </dialog>
  );
}
