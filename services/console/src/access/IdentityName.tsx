import { Tag } from "../ui/Tag";

export const IDENTITY_KINDS = {
  bootstrap: "Bootstrap token",
  user: "Password",
  sso: "Single sign-on",
  service: "Service",
};

export function IdentityName({ name, disabled }: { name: string; disabled: boolean }) {
  return (
    <>
      <strong>{name}</strong> {disabled && <Tag tone="warn">disabled</Tag>}
    </>
  );
}
