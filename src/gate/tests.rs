mod clock;
mod orders;
mod placeholder;
mod rollouts;
