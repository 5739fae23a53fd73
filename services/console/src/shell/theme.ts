import { Monitor, Moon, Sun } from "lucide-react";
import { storedValue } from "../browser/storage";

/** `light`, `dark`, or nothing for the system's. */
export const theme = storedValue("theme");

export const THEME_CHOICES = [
  { label: "Light theme", icon: Sun, run: () => theme.set("light") },
  { label: "Dark theme", icon: Moon, run: () => theme.set("dark") },
  { label: "The system's theme", icon: Monitor, run: () => theme.set(null) },
];
