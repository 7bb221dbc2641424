mod clock;
mod orders;
mod placeholder;
